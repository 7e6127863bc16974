#include "core/formats/torch/Importer.h"

#include "core/formats/torch/exported/Importer.h"
#include "core/formats/torch/script/Importer.h"

namespace backstep {
namespace {

constexpr std::string_view howToSaveModel = "Save the model with its code:\n"
                                            "    torch.jit.save(torch.jit.script(model), \"model.pt\")\n"
                                            "or:\n"
                                            "    torch.export.save(torch.export.export(model, (x,)), \"model.pt2\")\n"
                                            "Where torch.jit lacks those two, as in PyTorch 2.16, they are "
                                            "torch.jit._serialization.save and torch.jit._script.script.";

/// Without a byte order mark and blank lines.
std::string_view fromFirstWord(std::string_view text)
{
    return text.substr(std::min(text.find_first_not_of("\xef\xbb\xbf \t\r\n"), text.size()));
}

bool isPrintedIr(const Bytes& bytes)
{
    if (!fromFirstWord(bytes.part(0, 4096).read()).starts_with("graph("))
        return false;
    // Graph text may begin alike, but has its body in braces.
    const std::string text = bytes.read();
    return text.find("):") != std::string::npos && text.find(") {") == std::string::npos;
}

bool isBarePickle(std::string_view bytes)
{
    return bytes.size() > 2 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5;
}

[[noreturn]] void explainMissingCode(const torch::Archive& archive)
{
    using Kind = torch::Pickled::Kind;
    std::string content;
    try {
        const torch::Pickle pickle = archive.readPickle("data");
        const torch::Pickled& root = pickle.root();
        const auto isTensor = [](const torch::Pickled* item) { return item->kind == Kind::Tensor; };
        content = "tensors";
        if (root.kind == Kind::Dict)
            content = std::ranges::all_of(root.items, isTensor) ? "only a state dict" : "a checkpoint dict";
    } catch (const torch::UnknownGlobal& error) {
        fail("this holds a pickled Python module or object ({}), whose code is not in the file and which Backstep does "
             "not run. {}",
             error.global(), howToSaveModel);
    }
    fail("this holds {}, and no code. {}\nThen load weights onto that with --parameters, or give inputs with --inputs.",
         content, howToSaveModel);
}

} // namespace

bool isTorchFile(const Bytes& bytes)
{
    if (!isZip(bytes))
        return isPrintedIr(bytes) || isBarePickle(bytes.part(0, 3).read());
    try {
        const torch::Archive archive(bytes);
        return archive.contains("data.pkl") || exported::isExportArchive(archive);
    } catch (const Error&) {
        // It is cut short, but its first members may still tell.
        return bytes.part(0, 4096).read().find("/data") != std::string::npos;
    }
}

bool isExportedProgram(const Bytes& bytes)
{
    return isZip(bytes) && exported::isExportArchive(torch::Archive(bytes));
}

bool isScriptArchive(const Bytes& bytes)
{
    return isZip(bytes) && !isExportedProgram(bytes) && torch::Archive(bytes).contains("constants.pkl");
}

std::unique_ptr<Graph> importTorch(const Bytes& bytes, const std::string& method)
{
    if (isPrintedIr(bytes))
        return script::importPrintedIr(fromFirstWord(bytes.read()));
    if (!isZip(bytes))
        fail("this is a plain pickle, or from before PyTorch 1.6, and holds no model's code. {}", howToSaveModel);
    const torch::Archive archive(bytes);
    if (exported::isExportArchive(archive))
        return exported::importArchive(archive);
    if (!archive.contains("constants.pkl"))
        explainMissingCode(archive);
    return script::importArchive(archive, method);
}

} // namespace backstep
