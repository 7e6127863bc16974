#include "core/ir/NameTable.h"

namespace backstep {

std::string NameTable::claim(std::string_view wanted, Holder holder)
{
    const std::string stem(wanted);
    std::string name = stem;
    while (!m_holders.try_emplace(name, holder).second) {
        name = stem + "." + std::to_string(++m_lastSuffixes[stem]);
        holder.isImported = false;
    }
    return name;
}

const NameTable::Holder* NameTable::find(std::string_view name) const
{
    const auto found = m_holders.find(std::string(name));
    return found == m_holders.end() ? nullptr : &found->second;
}

} // namespace backstep
