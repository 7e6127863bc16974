#pragma once

#include "core/formats/recording/Fields.h"
#include "core/formats/recording/Header.h"

/// A recorded JAX function, as plain data. docs/recording-format.md says what each part means. `readProgram` has
/// checked every index, but not that the types of an equation's values fit its primitive.
namespace backstep::jax {

struct Equation;

struct Jaxpr {
    std::vector<int> inputs;
    std::vector<Equation> equations;
    /// A backward block has -1 where it gives no gradient.
    std::vector<int> outputs;
};

/// The stored tensors of an equation that is replayed, with -1 for a gradient that JAX did not compute.
struct Replayed {
    std::vector<int> operands;
    std::vector<int> results;
    std::vector<int> operandGradients;
    std::vector<int> resultGradients;
};

struct Equation {
    std::string primitive;
    /// Of a `function` or a `custom_gradient`. One of JAX's own has its package before a dot.
    std::string name;
    std::vector<int> operands;
    std::vector<int> results;
    recorded::Site site;
    recorded::Json settings;
    std::vector<Jaxpr> blocks;
    /// Of a `function`.
    std::vector<Equation> parts;
    std::optional<Replayed> replayed;
};

struct Program {
    recorded::Header header;
    std::vector<Equation> equations;
    /// The loss comes first.
    std::vector<std::pair<int, std::string>> outputs;
    /// By value: the program's variable that it was assigned to.
    std::map<int, std::string> variables;
    /// Values with their norms in JAX.
    std::map<int, double> checks;
    std::optional<double> loss;
    double tolerance = 0;
};

Program readProgram(recorded::Header header, const recorded::RecordingMembers& members);

} // namespace backstep::jax
