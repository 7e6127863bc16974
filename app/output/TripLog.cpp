#include "app/output/TripLog.h"

#include "core/formats/arrays/Csv.h"
#include <fmt/format.h>

namespace backstep {
namespace {

struct TripRecord {
    Dims trips;
    std::optional<double> norm;
    std::optional<double> gradientNorm;
};

/// By value, then by the ordinal of the trip.
using TripRecords = std::map<ValueId, std::vector<TripRecord>>;

void appendLoopRows(std::string& csv, const Node& loop, TripRecords& records)
{
    const std::vector<Value*>& carried = loop.blocks()[1]->inputs();
    std::size_t tripCount = 0;
    for (const Value* value : carried)
        tripCount = std::max(tripCount, records[value->id()].size());
    for (std::size_t ordinal = 0; ordinal < tripCount; ++ordinal) {
        for (const Value* value : carried) {
            const auto& ofValue = records[value->id()];
            if (ordinal >= ofValue.size() || ofValue[ordinal].trips.empty())
                continue;
            const auto& [trips, norm, gradientNorm] = ofValue[ordinal];
            csv +=
                fmt::format("{},{},{},{},{},{}\n", csvText(loop.name()), fmt::join(trips.begin(), trips.end() - 1, " "),
                            trips.back(), csvText(value->name()), csvNumber(norm), csvNumber(gradientNorm));
        }
    }
}

} // namespace

std::string recordTripsAsCsv(Session& session)
{
    const auto records = std::make_shared<TripRecords>();
    session.setSampleHandler([records](ValueId value, Pass pass, const Series::Sample& sample) {
        auto& ofValue = (*records)[value];
        ofValue.resize(std::max<std::size_t>(ofValue.size(), sample.ordinal + 1));
        TripRecord& record = ofValue[sample.ordinal];
        record.trips = sample.trips.vec();
        (pass == Pass::Forward ? record.norm : record.gradientNorm) = sample.norm;
    });
    if (const Stop stop = session.seek(Position::end()); stop.isFailure())
        fail("{}", stop.message);

    std::string csv = "loop,outer_trips,trip,value,norm,gradient_norm\n";
    forEachNode(*session.graph().root(), [&](const Node& node) {
        if (node.op() == op::While)
            appendLoopRows(csv, node, *records);
    });
    return csv;
}

} // namespace backstep
