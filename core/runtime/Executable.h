#pragma once

#include "core/ir/Graph.h"
#include "core/runtime/RunOptions.h"

namespace backstep {

/// A graph made ready to run straight through, with fast plans. Later runs reuse the plans, and nothing else.
///
/// `inputs` are host tensors of the declared dtypes; what they leave out comes from the graph's stored
/// values. Results are on the host. A failed run is an Error that names the node and the trips.
class Executable {
public:
    Executable(std::shared_ptr<const Graph> graph, std::shared_ptr<Device> device, RunOptions options = {},
               Precision precision = Precision::Fast);
    ~Executable();

    /// The outputs, in order. A list gives its elements, named "name.0", "name.1"...
    NamedTensors run(const NamedTensors& inputs);

    struct Gradients {
        NamedTensor loss;
        /// In the order of the graph's inputs. Zeros where no gradient arrived.
        NamedTensors gradients;
    };
    Gradients differentiate(const NamedTensors& inputs);

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace backstep
