"""A laboratory's campaign: the learning loop, with a journal and sheets around it."""
