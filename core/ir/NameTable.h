#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace backstep {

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
    void release(const std::string& name) { m_holders.erase(name); }
    /// Null if the name is free.
    const Holder* find(std::string_view name) const;

private:
    std::unordered_map<std::string, Holder> m_holders;
    std::unordered_map<std::string, int> m_lastSuffixes;
};

} // namespace backstep
