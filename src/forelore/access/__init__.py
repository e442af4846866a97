"""Who calls and where: tokens, places, repositories, and the receipts of what was done."""
