"""Methods and covariate sets as competitors on shared folds."""
