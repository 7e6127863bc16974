#include "core/formats/UnreadFormats.h"

#include <algorithm>
#include <initializer_list>

namespace backstep {
namespace {

bool hasMarkAt(std::string_view head, std::size_t offset, std::string_view mark)
{
    return head.size() > offset && head.substr(offset).starts_with(mark);
}

bool beginsWithWord(std::string_view text, std::initializer_list<std::string_view> words)
{
    const std::size_t start = text.find_first_not_of(" \t\r\n");
    return std::ranges::any_of(words, [&](std::string_view word) { return hasMarkAt(text, start, word); });
}

} // namespace

std::string_view reasonNotToRead(std::string_view head)
{
    constexpr std::size_t flatBufferIdentifier = 4;
    constexpr std::size_t firstZipMemberName = 30;
    if (head.starts_with("\x89HDF"))
        return "this is an HDF5 file (.h5), which Backstep does not read. If it holds a Keras model, export that, and "
               "open the folder:\n"
               "    keras.saving.load_model(path, compile=False).export(\"saved\")";
    if (head.starts_with("PK\x03\x04") && hasMarkAt(head, firstZipMemberName, "metadata.json"))
        return "this is a Keras archive (.keras), which Backstep does not read. Export it, and open the folder:\n"
               "    keras.saving.load_model(path, compile=False).export(\"saved\")";
    if (hasMarkAt(head, flatBufferIdentifier, "TFL3"))
        return "this is a TensorFlow Lite model (.tflite), which Backstep does not read. Open the SavedModel that it "
               "was converted from";
    if (hasMarkAt(head, flatBufferIdentifier, "ORTM"))
        return "this is a model in ONNX Runtime's own format (.ort), which Backstep does not read. Open the .onnx file "
               "that it was converted from";
    if (head.starts_with("ML\xefR"))
        return "this is StableHLO or other MLIR as bytecode, which Backstep does not read. Record a JAX program with "
               "backstep.capture_jax";
    if (beginsWithWord(head, {"module @", "module {", "module attributes", "\"builtin.module\"", "func.func ", "#loc"}))
        return "this is StableHLO or other MLIR as text, which Backstep does not read. Record a JAX program with "
               "backstep.capture_jax";
    if (beginsWithWord(head, {"node {", "saved_model_schema_version"}))
        return "this is a TensorFlow graph in text form (.pbtxt), which Backstep does not read. Write it with "
               "as_text=False";
    return {};
}

} // namespace backstep
