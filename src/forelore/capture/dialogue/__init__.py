"""Reading prompts, answers and commands by rule. Nothing here touches a store or a disk."""
