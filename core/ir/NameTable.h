#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace backstep {

/// Held for a moment by what is about to get its real name, so that a made-up one stands in nobody's way.
inline constexpr std::string_view provisionalName = "(unnamed)";

/// Hands out unique names, in constant time on average, and finds their holders.
class NameTable {
public:
    struct Holder {
        int id = 0;
        /// Spelt by a file, as opposed to made up or typed here.
        bool isImported = false;
    };

    /// `wanted` if it is free, else `wanted.N`.
    std::string claim(std::string_view wanted, Holder holder);
    void release(const std::string& name);
    /// Null if the name is free.
    const Holder* find(std::string_view name) const;

private:
    std::unordered_map<std::string, Holder> m_holders;
    std::unordered_map<std::string, int> m_lastSuffixes;
};

} // namespace backstep
