"""The default model for many classes, which share one design, one prior and one set of trees."""
