"""Training in a child process. Everything about a job is on disk, so it outlives the tab and the server."""

from pnlm.jobs.control import cancel, dismiss, list_jobs, start_training
from pnlm.jobs.status import Job, Request, Status

__all__ = ["Job", "Request", "Status", "cancel", "dismiss", "list_jobs", "start_training"]
