"""`edgewalk compare`: query the runs, work out statistics, and lay them out as tables and plots."""
