"""Running a system on a task, and the scores, comparisons and leaderboards that follow."""
