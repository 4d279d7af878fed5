"""Walk-forward studies: training jobs, statistics and the verdict."""
