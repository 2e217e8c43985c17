"""Train the follicle network: `python -m training.follicles.train --help`."""
