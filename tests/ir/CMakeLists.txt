backstep_suite(ir backstep_ir)
