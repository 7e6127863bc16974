#include "core/base/UsableMemory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace backstep {

std::size_t usableMemory()
{
    static const std::size_t ofContainer = [] {
        const auto physical = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
        return std::min(physical, controlGroupLimit().value_or(physical));
    }();
    std::size_t usable = ofContainer;
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
        if (rlimit limit{}; getrlimit(resource, &limit) == 0)
            usable = std::min<std::size_t>(usable, limit.rlim_cur);
    }
    return usable;
}

std::optional<std::size_t> controlGroupLimit(const std::filesystem::path& root)
{
    std::optional<std::size_t> least;
    // A container may see its own group as the top one, so a folder that is missing is passed over.
    const auto climb = [&](const std::filesystem::path& top, std::filesystem::path group, const char* file) {
        for (bool isPastTop = false; !isPastTop; group = group.parent_path()) {
            if (std::size_t limit = 0; std::ifstream(top / group / file) >> limit)
                least = std::min(limit, least.value_or(limit));
            isPastTop = group.empty();
        }
    };

    std::ifstream groups(root / "proc/self/cgroup");
    std::string number;
    std::string controllers;
    std::string path;
    while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path)) {
        const std::filesystem::path group = std::filesystem::path(path).relative_path();
        if (controllers.empty()) {
            climb(root / "sys/fs/cgroup", group, "memory.max");
            climb(root / "sys/fs/cgroup", group, "memory.high");
        } else if (controllers.find("memory") != std::string::npos) {
            climb(root / "sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
        }
    }
    return least;
}

} // namespace backstep
