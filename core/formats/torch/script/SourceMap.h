#pragma once

#include "core/formats/arrays/pickle/Pickle.h"

#include <map>

namespace backstep::script {

/// A line of Python. It may be empty.
struct Place {
    std::string file;
    int line = 0;
    /// The Python of the function around it, and of the line itself, where the archive has them.
    std::string_view function;
    std::string_view text;

    /// In a file that is not PyTorch's.
    bool isUsers() const;
};

/// From offsets in saved code or printed IR to the Python that it was compiled from.
class SourceMap {
public:
    /// The lines of each file that are known, by number.
    using Files = std::map<std::string, std::map<int, std::string_view>>;

    SourceMap() = default;
    SourceMap(const SourceMap&) = delete;

    void add(std::size_t offset, Place place) { m_places[offset] = std::move(place); }
    /// The content of a `debug_pkl`.
    void addRanges(const torch::Pickled& debugInfo);

    const Place& at(std::size_t offset) const;
    void collectLines(Files& files) const;

private:
    struct Source {
        Place first;
        std::string text;
        /// The tracer stores a stack trace in place of the text.
        bool isTraced = false;
    };

    static Source readSource(const torch::Pickled& record, const torch::Pickled* strings);

    std::map<std::size_t, Place> m_places;
    std::deque<Source> m_sources;
};

/// The name in the user's Python of a variable that was renamed to be unique ("h1", "%h.3"). Empty for a temporary.
std::string pythonName(std::string_view variable, const Place& assignment);

} // namespace backstep::script
