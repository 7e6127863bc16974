#include "core/formats/Recordings.h"

#include "core/base/Error.h"
#include "core/base/Notices.h"
#include "core/formats/jax/Importer.h"
#include "core/formats/torch/recorded/Importer.h"

namespace backstep {

recorded::ImportedRecording importRecording(const recorded::RecordingMembers& members)
{
    const recorded::Header header = recorded::readHeader(members);
    if (header.framework != "torch" && header.framework != "jax")
        fail("recordings of {} are not supported", header.framework);
    recorded::ImportedRecording imported = header.framework == "jax" ? jax::importRecording(header, members)
                                                                     : recorded::importTorchRecording(header, members);
    for (const std::string& gap : header.gaps)
        sendNotice("the recording is incomplete: " + gap);
    if (header.exception)
        sendNotice("the recorded step ended in " + header.exception->description);
    return imported;
}

} // namespace backstep
