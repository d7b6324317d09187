#pragma once

#include <netcdf.h>

#include "io/raster/sample.hpp"
#include "support.hpp"

namespace shoal::io {

/// A NetCDF file of one variable over two axes, to which a test adds attributes before it writes the values.
class TestNetcdf {
 public:
  using Positions = std::pair<const char*, std::vector<double>>;

  TestNetcdf(const std::filesystem::path& file, const char* name, nc_type type, const Positions& slow,
             const Positions& fast, int format = NC_NETCDF4)
      : axes_{slow, fast} {
    EXPECT_EQ(nc_create(file.c_str(), format, &id_), NC_NOERR);
    int dimensions[2], ignored = 0;
    for (int k = 0; k < 2; ++k) {
      nc_def_dim(id_, axes_[k].first, axes_[k].second.size(), &dimensions[k]);
      nc_def_var(id_, axes_[k].first, NC_DOUBLE, 1, &dimensions[k], &ignored);
    }
    nc_def_var(id_, name, type, 2, dimensions, &variable_);
    described_ = variable_;
    const std::size_t chunk[2] = {1, 2};
    if (format == NC_NETCDF4) nc_def_var_chunking(id_, variable_, NC_CHUNKED, chunk);
  }

  TestNetcdf& with(const char* attribute, const std::string& text) {
    nc_put_att_text(id_, described_, attribute, text.size(), text.data());
    return *this;
  }

  TestNetcdf& with(const char* attribute, double number) { return with(attribute, NC_DOUBLE, {number}); }

  TestNetcdf& with(const char* attribute, nc_type type, const std::vector<double>& numbers) {
    nc_put_att_double(id_, described_, attribute, type, numbers.size(), numbers.data());
    return *this;
  }

  /// Has the next attributes go to another variable, which is added, over `rank` of the axes, if it is new.
  TestNetcdf& on(const char* name, int rank = 0) {
    constexpr int dimensions[] = {0, 1};
    if (nc_inq_varid(id_, name, &described_) != NC_NOERR) nc_def_var(id_, name, NC_INT, rank, dimensions, &described_);
    return *this;
  }

  /// Writes the first `rows` of `columns`; by default all.
  void write(const std::vector<double>& values, std::size_t rows = 0, std::size_t columns = 0) {
    nc_enddef(id_);
    for (int k = 0; k < 2; ++k) nc_put_var_double(id_, k, axes_[k].second.data());
    const std::size_t start[2] = {},
                      count[2] = {rows ? rows : axes_[0].second.size(), columns ? columns : axes_[1].second.size()};
    EXPECT_EQ(nc_put_vara_double(id_, variable_, start, count, values.data()), NC_NOERR);
    nc_close(id_);
  }

 private:
  Positions axes_[2];
  int id_ = 0, variable_ = 0, described_ = 0;
};

inline std::vector<double> sample_all(const std::vector<RasterSource>& sources, const Lattice& cells,
                                      const SampleOptions& options = {}) {
  Crs crs;
  return sample_rasters(sources, cells, options, crs);
}

inline std::vector<double> sample(const RasterSource& source, const Lattice& cells, const SampleOptions& options = {}) {
  return sample_all({source}, cells, options);
}

}  // namespace shoal::io
