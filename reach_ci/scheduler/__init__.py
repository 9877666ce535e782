"""Keep a timetable of recipes running, or write it out for cron or systemd."""
