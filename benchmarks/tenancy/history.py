"""Long windows are read, of pools that churn and of large fleets."""

PARTS = ()
