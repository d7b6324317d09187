#!/usr/bin/env python3
"""Remakes examples/chile2010/etopo5.nc from the whole of ETOPO5, as Debian's ferret-datasets ships it.

Needs netCDF4 and NumPy. Usage: scripts/cut_etopo5.py [path/to/etopo5.cdf]
"""

import sys
from pathlib import Path

import netCDF4
import numpy as np

WEST, EAST, SOUTH, NORTH = -120, -60, -60, 0
PER_DEGREE = 12


def main() -> None:
    source = sys.argv[1] if len(sys.argv) > 1 else "/usr/share/ferret-vis/data/etopo5.cdf"
    target = Path(__file__).resolve().parent.parent / "examples/chile2010/etopo5.nc"
    columns = np.arange(WEST * PER_DEGREE, EAST * PER_DEGREE + 1)
    rows = np.arange(SOUTH * PER_DEGREE, NORTH * PER_DEGREE + 1)
    with netCDF4.Dataset(source) as world:
        heights = np.asarray(world["ROSE"][:])[np.ix_(rows + 90 * PER_DEGREE, columns % (360 * PER_DEGREE))]

    with netCDF4.Dataset(target, "w", format="NETCDF4_CLASSIC") as cut:
        cut.title = "ETOPO5 relief of the south-east Pacific"
        cut.source = "ETOPO5, NOAA National Geophysical Data Center (public domain), from Ferret's data sets"
        cut.comment = "Heights are unchanged. Longitudes are the nominal 5 minutes; the source's are up to 0.003 off."
        for name, units, positions in (("lat", "degrees_north", rows), ("lon", "degrees_east", columns)):
            cut.createDimension(name, len(positions))
            axis = cut.createVariable(name, "f8", (name,))
            axis.units = units
            axis[:] = positions / PER_DEGREE
        relief = cut.createVariable("z", "i2", ("lat", "lon"), zlib=True, complevel=9, shuffle=True)
        relief.units = "m"
        relief.positive = "up"
        relief.long_name = "Height above sea level"
        relief[:] = np.rint(heights)


if __name__ == "__main__":
    main()
