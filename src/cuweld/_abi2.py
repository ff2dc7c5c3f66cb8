"""All that newly generated code imports. Users commit that code, so this interface only grows.

The names load on first use, to keep importing cheap. Type checkers read _abi2.pyi instead.
"""

from ._lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    globals(),
    {
        "_cuda.annotations": "AnyMemory Attribute ComplexNumber DeviceMemory HandleLike "
        "HasCudaEvent HasCudaStream HostBuffer HostMemory Index KernelArguments ModuleImage "
        "Number Str",
        "_cuda.facade": "Facade",
        "_cuda.fields": "KernelArgsField LaunchExtraField",
        "_cuda.handles": "DevicePointer HandleCodec=CudaHandleCodec define_handle",
        "_cuda.kernel_args": "KERNEL_ARGS LAUNCH_EXTRA",
        "_cuda.library": "Library=CudaLibrary",
        "_cuda.memory": "Memory=CudaMemory Reach=CudaReach",
        "_cuda.scope": "Scope=CudaScope",
        "_cuda.steps": "KernelParams LaunchExtra UnloadsKernels",
        "_runtime.addresses": "new_integer new_real read_bytes read_string",
        "_runtime.arrays": "ArrayView InlineArray List changed_items",
        "_runtime.by_reference.classes": "ByReference ClosureField StructPointer "
        "define_by_reference",
        "_runtime.spans": "Span SpanField",
        "_runtime.steps.by_reference": "HeldCallback StructByReference",
        "_runtime.callbacks": "CallbackType",
        "_runtime.callback_arguments": "Answer Buffer GivenBack Lent LentSize LentSpan Picked",
        "_runtime.pointees": "Derived Pointee",
        "_runtime.checks": "Checks",
        "_runtime.codecs": "BOOL F32 F64 I8 I16 I32 I64 U8 U16 U32 U64 AllOnes Boolean CodecOf "
        "Letter",
        "_runtime.exports": "add_common_folder choose_form export",
        "_runtime.fields": "BitField BoundedField Field LengthField NewerField TagField TailField "
        "VersionedField",
        "_runtime.handles": "Handle",
        "_runtime.judged": "Judged Predicate",
        "_runtime.keeping": "FieldKey",
        "_runtime.linked": "Linked",
        "_runtime.namespace": "export_types",
        "_runtime.outputs": "Cell Items OwnedItems",
        "_runtime.plans": "Nonnegative Plan Raises Returns",
        "_runtime.pointer_fields": "ArrayField CallbackField MemoryField OutArrayField "
        "OwnedArrayField UserDataField ValueField",
        "_runtime.raw": "export_raw",
        "_runtime.reach": "ReachField larger magnitude smaller",
        "_runtime.library": "Rows Status",
        "_runtime.steps.by_enum": "ItemsIn ItemsOut Options Told ValueIn ValueOut ValuesOut",
        "_runtime.steps.delegated": "Callback Defer Drop Group Hold Keep KeepUntilFired Late "
        "Place Release SetStream Update UserData",
        "_runtime.steps": "Constant Out Scalar",
        "_runtime.steps.in_wrappers": "Duplicate Free Setting",
        "_runtime.steps.inputs": "ArrayIn ByteCount ByValue In Length Pointer StructIn",
        "_runtime.steps.outputs": "ArrayOut Ask Count Cursor Room StructOut Used",
        "_runtime.steps.typed": "InSlot Operands Placed TypedArray TypedScalar",
        "_runtime.structs": "Struct define_struct",
        "_runtime.text": "STRING Chars Image String Text WideString",
        "_runtime.typed_arrays": "Access DTypes",
        "_runtime.variables": "Variable",
        "_runtime.values": "Option Table Value",
        "_runtime.variadic": "NONNEGATIVE Format Settable promoting",
    },
)
