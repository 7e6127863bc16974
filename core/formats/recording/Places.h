#pragma once

#include "core/formats/recording/Header.h"
#include "core/ir/Graph.h"

namespace backstep::recorded {

/// Says where in the Python program a node came from.
class Places {
public:
    explicit Places(const Header& header);

    /// It has the innermost line outside the framework, if there is one.
    Provenance provenanceOf(const Site& site) const;
    /// Null for -1. Places on one line that are reached through the same lines share their frame.
    std::shared_ptr<const StackFrame> stackAt(int place) const { return place < 0 ? nullptr : m_frames[place]; }
    /// "train.py:12, trip 3"
    std::string describe(const Site& site) const;

private:
    const Header& m_header;
    /// By place: the innermost place on its stack that is outside the framework, or -1.
    std::vector<int> m_usersPlaces;
    std::vector<std::shared_ptr<const StackFrame>> m_frames;
};

} // namespace backstep::recorded
