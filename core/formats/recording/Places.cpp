#include "core/formats/recording/Places.h"

#include "core/ir/DebugInfo.h"

#include <fmt/format.h>

namespace backstep::recorded {

Places::Places(const Header& header) : m_header(header)
{
    std::map<std::tuple<const StackFrame*, int, int, std::string_view>, std::shared_ptr<const StackFrame>> known;
    for (const CodePlace& place : header.places) {
        const std::shared_ptr<const StackFrame> caller = stackAt(place.caller);
        auto& frame = known[{caller.get(), place.file, place.line, place.function}];
        if (!frame)
            frame = makeFrame(place.function, header.files[place.file].name, place.line, caller);
        m_frames.push_back(frame);
        const int outer = place.caller < 0 ? -1 : m_usersPlaces[place.caller];
        m_usersPlaces.push_back(header.files[place.file].isFramework ? outer : countOf(m_usersPlaces));
    }
}

Provenance Places::provenanceOf(const Site& site) const
{
    Provenance provenance{.stack = stackAt(site.place)};
    if (site.module >= 0)
        provenance.modulePath = m_header.modulePaths[site.module];
    if (site.place >= 0 && m_usersPlaces[site.place] >= 0) {
        const CodePlace& place = m_header.places[m_usersPlaces[site.place]];
        provenance.file = m_header.files[place.file].name;
        provenance.line = place.line;
    }
    return provenance;
}

std::string Places::describe(const Site& site) const
{
    std::string text = provenanceOf(site).location();
    if (text.empty())
        text = "an unknown line";
    for (int trip = site.trip; trip >= 0; trip = m_header.trips[trip].outer) {
        if (!m_header.files[m_header.loops[m_header.trips[trip].loop].file].isFramework)
            return fmt::format("{}, trip {}", text, m_header.trips[trip].number);
    }
    return text;
}

} // namespace backstep::recorded
