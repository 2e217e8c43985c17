"""The other counts: nodal metastasis, mitoses, IHC, the infiltrate, and serial sections."""
