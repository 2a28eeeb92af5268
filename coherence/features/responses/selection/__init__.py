"""Response selection: a system gives GOLD and each false candidate a loss, and the lowest wins."""
