#pragma once

#include <optional>
#include <vector>

#include "io/table/records.hpp"
#include "io/table/table.hpp"

namespace shoal::io {

/// The columns that date a table's rows: one of dates, perhaps with one of clock times beside it, as CO-OPS has them;
/// or one each for the year, month, day, hour, minute and perhaps second, as NDBC has.
class DateColumns {
 public:
  /// Nothing if the rows have no dates.
  static std::optional<DateColumns> find(const Table& table);

  [[nodiscard]] const std::vector<std::size_t>& indices() const { return indices_; }
  /// The seconds from the source's `start` to each row.
  [[nodiscard]] std::vector<double> times(const Table& table, const SeriesSource& source) const;

 private:
  [[nodiscard]] std::vector<double> from_numbers(Table table, double offset) const;
  [[nodiscard]] std::vector<double> from_text(Table table, double offset, double start) const;

  std::vector<std::size_t> indices_;
};

}  // namespace shoal::io
