#include "core/formats/tensorflow/Importer.h"

#include "core/formats/tensorflow/Lowering.h"
#include "core/formats/tensorflow/Reader.h"
#include "core/formats/tensorflow/SavedModel.h"

namespace backstep {
namespace {

/// Skips the tag and the length of a field that holds a message or a text, if the tag is `tag`.
bool enterField(std::string_view& bytes, char tag)
{
    if (!bytes.starts_with(tag))
        return false;
    std::size_t end = 1;
    while (end < bytes.size() && (bytes[end] & 0x80) != 0)
        ++end;
    bytes.remove_prefix(std::min(end + 1, bytes.size()));
    return true;
}

} // namespace

bool isTensorFlow(std::string_view bytes)
{
    // A node, its name, and its operator after that. Graph text may begin with two empty lines, but has no such byte.
    const bool hasNode = enterField(bytes, '\n');
    return hasNode && enterField(bytes, '\n') && bytes.substr(0, 1024).find('\x12') != std::string_view::npos;
}

std::unique_ptr<Graph> importTensorFlow(std::string_view bytes)
{
    return tensorflow::lowerGraphDef(tensorflow::readGraphDef(bytes));
}

bool isSavedModel(std::string_view bytes)
{
    // Version 1 of the format, and then a graph.
    return bytes.starts_with("\x08\x01\x12");
}

std::unique_ptr<Graph> importSavedModel(std::string_view bytes, const tensorflow::FileOpener& open,
                                        std::string_view signature)
{
    return tensorflow::lowerGraphDef(tensorflow::readSavedModel(bytes, open, signature));
}

} // namespace backstep
