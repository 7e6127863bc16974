#pragma once

#include "core/formats/torch/aten/Aten.h"
#include "core/jit/Device.h"

#include <QJsonObject>

namespace backstep::test {

/// One call of an ATen operator or a builtin, with what PyTorch or Python gives. record_aten.py writes them.
struct AtenCase {
    QJsonObject fields;
    int line = 0;

    /// "add_.Tensor"
    std::string name() const { return fields["op"].toString().toStdString(); }
};

const std::vector<AtenCase>& recordedAtenCases();

enum class Dialect : std::uint8_t {
    /// Defaults are left out, and nothing is known of the tensors.
    TorchScript,
    /// Every argument is given by position.
    PrintedIr,
    /// With the overload's name and keywords, and tensors of known dtype and rank.
    Export,
    /// As Export, but with the arguments where the call had them.
    Recording,
};

// Each throws an Error that says what differs.
void checkAtenCase(const AtenCase& use, Dialect dialect, const std::shared_ptr<Device>& device);
/// Each number or list in turn is known only at run time. The call then gives the same, or is refused for that.
void checkWithRunTimeArguments(const AtenCase& use, const std::shared_ptr<Device>& device);
/// For a view: a write through it changes the same elements as in PyTorch.
void checkWriteThroughView(const AtenCase& use, const std::shared_ptr<Device>& device);

} // namespace backstep::test
