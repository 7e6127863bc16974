#pragma once

#include "app/common/CommandLine.h"
#include "core/project/Training.h"

namespace backstep {

/// The flags of `train` that a checkpoint remembers. Those that were given overrule it.
class TrainingFlags {
public:
    void declare(Options options);
    TrainingOptions appliedTo(TrainingOptions options) const;

private:
    std::vector<std::function<void(TrainingOptions&)>> m_changes;
    bool m_keepsOrder = false;
};

} // namespace backstep
