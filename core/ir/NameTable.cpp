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

void NameTable::release(const std::string& name)
{
    m_holders.erase(name);
    // The newest suffix is handed out again, so that renaming what was just made leaves no gap.
    const auto last = m_lastSuffixes.find(name.substr(0, name.rfind('.')));
    if (last != m_lastSuffixes.end() && last->second > 0 && name == last->first + "." + std::to_string(last->second))
        --last->second;
}

const NameTable::Holder* NameTable::find(std::string_view name) const
{
    const auto found = m_holders.find(std::string(name));
    return found == m_holders.end() ? nullptr : &found->second;
}

} // namespace backstep
