"""Train the nuclei network: `python -m training.nuclei.train --help`."""
