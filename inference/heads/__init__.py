"""Two tasks about single heads: what each attends to, and what is lost without some of them."""
