"""The default model as format 2 saved it. These classes only predict, and nothing fits them.

Every constant that the predictions took from the code is fixed here, so none may change.
The names of the fields are part of the format too.
"""
