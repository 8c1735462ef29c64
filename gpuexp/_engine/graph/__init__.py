"""`Frame`, and the passes and resources that a technique is written with."""
