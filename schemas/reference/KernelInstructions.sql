-- An instruction of an NKI kernel, with the call stack and loop iteration that produced it. Needs debug information in
-- the NEFF.
-- @raw NEFF: Nothing: real files give rows, but no vendor output for them was available.
CREATE TABLE KernelInstructions (
    kernel_instruction_name VARCHAR, -- Key shared by Instruction and KernelInstructions: the BIR name, a colon and the tensorizer id.
    stack_frame_id BIGINT, -- Its innermost frame in KernelStackFrames.
    stack_frame_depth BIGINT, -- [count] Frames on its call stack.
    iteration_variables_id BIGINT, -- Its innermost loop, as KernelIterationVariables.iteration_variable_id.
    iteration_variable_depth BIGINT, -- [count] Loops around it.
    pcore_idx BIGINT, -- Physical core within the logical core: 0, or also 1 under LNC2.
    file_path VARCHAR, -- Source file, as a path on the machine that compiled it.
    line_number BIGINT, -- Line in the source file.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    annotation_labels VARCHAR[], -- The NKI regions that it lies in, as the kernel named them with `profiler_region_open`. NULL from a NEFF.
    annotation_colors VARCHAR[], -- The colour of each of those regions, such as `#A133FF`, or empty text.
    annotation_unbalanced VARCHAR[] -- Those of the regions that the kernel never closed.
);
