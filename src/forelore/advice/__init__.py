"""What an agent is told without a question: briefs, a file's notes, and checks of a change."""
