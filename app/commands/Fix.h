#pragma once

#include "app/commands/Workload.h"
#include "app/output/Console.h"

namespace backstep {

/// `diagnose --fix --out FILE`
class Fix {
public:
    void declare(Options options);
    /// Fails if only one of the two options was given.
    bool isAsked() const;

    /// Writes the mended project, prints what was done and what is left, and gives the last diagnosis.
    Diagnosis run(const ModelOptions& model, const Console& console,
                  const std::function<Diagnosis(const Workload&)>& diagnoseWorkload) const;

private:
    bool m_isAsked = false;
    std::string m_out;
};

} // namespace backstep
