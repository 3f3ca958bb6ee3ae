"""Long work in a child process. Everything about a job is on disk, so it outlives the tab and the server."""

from pnlm.jobs.control import KILLED, Job, Request, Status, cancel, dismiss, list_jobs, map_job, start_again, start_job
