"""The one reader of users' tables, shared by the estimators, the commands and the workflow."""
