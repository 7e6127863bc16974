#pragma once

#include "core/diagnosis/Finding.h"

namespace backstep {

/// Says, for the inputs that are a batch of a data set, which of its rows they were cut from.
void setDataRows(Session& session, std::map<std::string, Dims> rows);
/// Adds those to the rows of the batch that the findings name.
void nameDataRows(const Session& session, std::vector<Finding>& findings);

} // namespace backstep
