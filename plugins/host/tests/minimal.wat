;; The least that makes a group mapping plugin. Zeroed memory reads as `ok` and as an empty list.
(component
  ;; imports
  (core module $code
    (memory (export "memory") 1)
    ;; start
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 64)
    (func (export "configure") (param i32 i32) (result i32) i32.const 0)
    (func (export "groups") (param i64 i32 i32) (result i32) i32.const 0))
  (core instance $core (instantiate $code))
  (alias core export $core "memory" (core memory $memory))
  (alias core export $core "realloc" (core func $realloc))
  (func $configure (param "json" string) (result (result (error string)))
    (canon lift (core func $core "configure") (memory $memory) (realloc $realloc)))
  (func $groups (param "now" u64) (param "user" string) (result (result (list string) (error string)))
    (canon lift (core func $core "groups") (memory $memory) (realloc $realloc)))
  (instance $settings (export "configure" (func $configure)))
  (instance $mapping (export "groups" (func $groups)))
  (export "creel:plugin/settings@1.0.0" (instance $settings))
  (export "creel:plugin/group-mapping@1.0.0" (instance $mapping)))
