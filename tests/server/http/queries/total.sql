-- How long do all the instructions take?
SELECT sum(duration_ns) AS total FROM Instruction
