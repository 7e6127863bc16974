#include "core/diagnosis/DataRows.h"

#include "core/debug/session/SessionInternals.h"

namespace backstep {

void setDataRows(Session& session, std::map<std::string, Dims> rows)
{
    session.internals().dataRows = std::move(rows);
}

void nameDataRows(const Session& session, std::vector<Finding>& findings)
{
    const std::map<std::string, Dims>& dataRows = session.internals().dataRows;
    for (Finding& finding : findings) {
        for (InputRows& part : finding.rows) {
            const auto batch = part.axis == 0 ? dataRows.find(part.input) : dataRows.end();
            if (batch == dataRows.end())
                continue;
            for (const std::int64_t row : part.rows)
                part.dataRows.push_back(batch->second[row]);
        }
    }
}

} // namespace backstep
