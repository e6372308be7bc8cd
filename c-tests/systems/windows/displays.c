/* Stands in for gdi32.dll, dxgi.dll or cfgmgr32.dll, on a machine with display adapters that Wine does not have.
 *
 * The graphics kernel lists three: the first names its driver in a string, the second names none, and the third in a
 * list of strings. DXGI puts them in reverse.
 *
 * Devices 1, 2 and 5 are displays, and 5 waits for a restart. Device 2 has two children, of which only 4 is a software
 * component. Each device's key is HKLM\SOFTWARE\clshim-tests\NUMBER. */
#define CINTERFACE
#define _CFGMGR32_
#include <windows.h>

#include <initguid.h>

#include <cfgmgr32.h>
#include <dxgi.h>
#include <stddef.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { ADAPTERS = 3, FIRST_HANDLE = 100, FIRST_LUID = 7, FAILURE = -1 };

typedef struct {
    ULONG count;
    struct {
        UINT handle;
        LUID luid;
        ULONG sources;
        BOOL precise;
    } *adapters;
} adapter_list;

typedef struct {
    UINT key, flags;
    WCHAR name[MAX_PATH];
    ULONG type, physical_adapter, size, status;
    union {
        UINT64 number;
        WCHAR text[1];
    };
} registry_query;

typedef struct {
    UINT handle, kind;
    registry_query *data;
    UINT size;
} adapter_query;

LONG WINAPI D3DKMTSubmitPresentBltToHwQueue(void *work) { return FAILURE; }

LONG WINAPI D3DKMTCloseAdapter(const UINT *handle) { return 0; }

LONG WINAPI D3DKMTEnumAdapters2(adapter_list *list) {
    if (list->adapters && list->count < ADAPTERS) return FAILURE;
    for (int i = 0; list->adapters && i < ADAPTERS; i++) {
        list->adapters[i].handle = FIRST_HANDLE + i;
        list->adapters[i].luid = (LUID){FIRST_LUID + i, 0};
    }
    /* Asked for the count alone, Windows gives an upper bound. */
    list->count = list->adapters ? ADAPTERS : 2 * ADAPTERS;
    return 0;
}

LONG WINAPI D3DKMTQueryAdapterInfo(const adapter_query *query) {
    static const struct {
        ULONG type;
        WCHAR text[32];
    } values[ADAPTERS] = {{REG_SZ, L"C:\\first.dll"}, {REG_NONE, L""}, {REG_MULTI_SZ, L"C:\\third.dll\0C:\\more.dll"}};
    registry_query *data = query->data;
    const UINT index = query->handle - FIRST_HANDLE;
    if (query->kind != 48 || data->key != 1 || data->flags != 1 || wcscmp(data->name, L"OpenCLDriverName") ||
        index >= ADAPTERS || data->type != values[index].type)
        return FAILURE;
    data->size = sizeof values[index].text;
    data->status = query->size < offsetof(registry_query, text) + data->size;
    if (!data->status) memcpy((char *)data + offsetof(registry_query, text), values[index].text, data->size);
    return 0;
}

static IDXGIAdapter adapters[ADAPTERS];

static HRESULT WINAPI describe(IDXGIAdapter *adapter, DXGI_ADAPTER_DESC *description) {
    *description = (DXGI_ADAPTER_DESC){.AdapterLuid = {FIRST_LUID + (DWORD)(adapter - adapters), 0}};
    return S_OK;
}

static ULONG WINAPI release_adapter(IDXGIAdapter *adapter) { return 0; }

static ULONG WINAPI release_factory(IDXGIFactory *factory) { return 0; }

static HRESULT WINAPI enumerate(IDXGIFactory *factory, UINT index, IDXGIAdapter **adapter) {
    static IDXGIAdapterVtbl methods = {.Release = release_adapter, .GetDesc = describe};
    if (index >= ADAPTERS) return DXGI_ERROR_NOT_FOUND;
    *adapter = &adapters[ADAPTERS - 1 - index];
    (*adapter)->lpVtbl = &methods;
    return S_OK;
}

HRESULT WINAPI CreateDXGIFactory(REFIID interface_id, void **result) {
    static IDXGIFactoryVtbl methods = {.Release = release_factory, .EnumAdapters = enumerate};
    static IDXGIFactory factory = {&methods};
    *result = &factory;
    return IsEqualGUID(interface_id, &IID_IDXGIFactory) ? S_OK : E_NOINTERFACE;
}

static const WCHAR displays[] = L"1\0" L"2\0" L"5\0";

CONFIGRET WINAPI CM_Get_Device_ID_List_SizeW(PULONG length, PCWSTR filter, ULONG flags) {
    *length = ARRAYSIZE(displays);
    return _wcsicmp(filter, L"{4D36E968-E325-11CE-BFC1-08002BE10318}") || flags != 0x300 ? CR_FAILURE : CR_SUCCESS;
}

CONFIGRET WINAPI CM_Get_Device_ID_ListW(PCWSTR filter, PWCHAR list, ULONG length, ULONG flags) {
    if (length < ARRAYSIZE(displays)) return CR_BUFFER_SMALL;
    memcpy(list, displays, sizeof displays);
    return CR_SUCCESS;
}

CONFIGRET WINAPI CM_Locate_DevNodeW(PDEVINST device, DEVINSTID_W id, ULONG flags) {
    *device = _wtoi(id);
    return CR_SUCCESS;
}

CONFIGRET WINAPI CM_Get_Child(PDEVINST child, DEVINST device, ULONG flags) {
    *child = 3;
    return device == 2 ? CR_SUCCESS : CR_NO_SUCH_DEVNODE;
}

CONFIGRET WINAPI CM_Get_Sibling(PDEVINST sibling, DEVINST device, ULONG flags) {
    *sibling = 4;
    return device == 3 ? CR_SUCCESS : CR_NO_SUCH_DEVNODE;
}

CONFIGRET WINAPI CM_Get_DevNode_Status(PULONG status, PULONG problem, DEVINST device, ULONG flags) {
    *status = device == 5 ? DN_HAS_PROBLEM : DN_STARTED;
    *problem = device == 5 ? CM_PROB_NEED_RESTART : 0;
    return CR_SUCCESS;
}

CONFIGRET WINAPI CM_Get_DevNode_Registry_PropertyW(DEVINST device, ULONG property, PULONG type, PVOID text, PULONG size,
                                                   ULONG flags) {
    static const WCHAR component[] = L"{5C4C3332-344D-483C-8739-259E934C9CC8}";
    if (property != CM_DRP_CLASSGUID || device != 4) return CR_NO_SUCH_VALUE;
    if (*size < sizeof component) return CR_BUFFER_SMALL;
    memcpy(text, component, sizeof component);
    return CR_SUCCESS;
}

CONFIGRET WINAPI CM_Open_DevNode_Key(DEVINST device, REGSAM access, ULONG profile, REGDISPOSITION disposition, PHKEY key,
                                     ULONG flags) {
    char name[64];
    snprintf(name, sizeof name, "SOFTWARE\\clshim-tests\\%lu", device);
    return flags != CM_REGISTRY_SOFTWARE || RegOpenKeyExA(HKEY_LOCAL_MACHINE, name, 0, access, key) ? CR_FAILURE : CR_SUCCESS;
}
