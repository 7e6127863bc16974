<?xml version="1.0" encoding="UTF-8"?>
<!-- Other programs use .pt and .pb for other things, so those are not claimed. -->
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-backstep-project">
    <comment>Backstep project</comment>
    <sub-class-of type="application/zip"/>
    <icon name="backstep"/>
    <glob pattern="*.backstep"/>
  </mime-type>
  <mime-type type="text/x-backstep-graph">
    <comment>Backstep graph text</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.bir"/>
  </mime-type>
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-pytorch-export">
    <comment>PyTorch exported program</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.pt2"/>
  </mime-type>
</mime-info>
