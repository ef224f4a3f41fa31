"""Log results and fitted models to MLflow. The logged results can be rebuilt from the records.

``tracker`` decides which runs an experiment needs, ``runs`` and ``fitted`` describe what each one
holds, ``pages`` writes what the dashboard shows, and ``view`` links to it. ``connection``,
``experiment`` and ``writing`` talk to MLflow, and ``dashboard`` runs its server. ``serving`` logs a
fitted model, and answers requests.
"""
