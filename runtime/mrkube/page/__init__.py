"""A job's status page: `snapshot` is what it shows, `document` the file, `server` the live one."""
