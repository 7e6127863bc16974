#include "core/diagnosis/Examination.h"

#include "core/debug/session/SessionInternals.h"

namespace backstep {

Project Examination::project() const
{
    const Session::Internals& internals = m_session.internals();
    // The session keeps them on its device, where they can be neither converted nor read.
    NamedTensors inputs = internals.setup.inputs;
    for (NamedTensor& input : inputs)
        input.tensor = internals.device->download(input.tensor);
    return {.graph = internals.graph, .inputs = std::move(inputs), .options = internals.options};
}

void Examination::poll() const
{
    m_session.internals().poll();
}

void Examination::skip(Finding::Kind kind, std::string why) const
{
    const auto check = std::ranges::find(m_diagnosis.checks, kind, &Diagnosis::Check::kind);
    if (check == m_diagnosis.checks.end())
        m_diagnosis.checks.push_back({kind, std::move(why)});
    else
        check->whyNot = std::move(why);
}

} // namespace backstep
