#include "ui/inspector/Reading.h"

#include "ui/widgets/Wording.h"

#include <QObject>

#include <cmath>

namespace backstep::ui {
namespace {

int binCountFor(const Tensor& tensor)
{
    return static_cast<int>(std::clamp(2 * std::sqrt(static_cast<double>(tensor.count())), 8.0, 40.0));
}

} // namespace

Reading Reading::of(Session& session, ValueId value, Pass pass, std::int64_t element)
{
    Datum datum;
    try {
        datum = pass == Pass::Forward ? session.value(value) : session.gradient(value);
    } catch (const Interrupted&) {
        throw;
    } catch (const Error& error) {
        return {.absence = asSentence(error.what())};
    }

    Reading reading;
    if (const auto* tensor = std::get_if<Tensor>(&datum))
        reading.tensor = *tensor;
    if (const auto* list = std::get_if<TensorList>(&datum)) {
        reading.list = *list;
        if (list->size() > 0)
            reading.tensor = (*list)[std::min(element, list->size() - 1)];
    }
    if (reading.tensor.defined())
        reading.statistics = Statistics::of(reading.tensor, binCountFor(reading.tensor));
    else if (reading.list && reading.list->size() == 0)
        reading.absence = QObject::tr("The list is empty.");
    else if (session.position().pass == Pass::Forward)
        reading.absence = QObject::tr("Gradients arrive in the backward pass.");
    else
        reading.absence = QObject::tr("No gradient has arrived here, which is not the same as zero.");
    return reading;
}

double Reading::scale() const
{
    return statistics.finiteCount == 0 ? 0 : std::max(-statistics.summary.min, statistics.summary.max);
}

NamedTensors Reading::arrays(const std::string& name) const
{
    if (!list)
        return {{name, tensor}};
    NamedTensors elements;
    for (std::int64_t index = 0; index < list->size(); ++index) {
        if ((*list)[index].defined())
            elements.push_back({fmt::format("{}.{}", name, index), (*list)[index]});
    }
    return elements;
}

} // namespace backstep::ui
